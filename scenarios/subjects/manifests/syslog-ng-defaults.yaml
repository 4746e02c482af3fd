name: syslog-ng-defaults
summary: syslog-ng's wildcard-file to HTTP, with its default settings.
install: make compare, or Debian's syslog-ng-core and syslog-ng-mod-http
version: [syslog-ng, --version]
version_pattern: 'Installer-Version: (\S+)'
command:
  - syslog-ng
  - --foreground
  - --stderr
  - --no-caps
  - --cfgfile={{.Config}}
  - --persist-file={{.State}}/persist
  - --pidfile={{.State}}/pid
  - --control={{.State}}/control
config: |
  @version: 3.38
  options { use-dns(no); dns-cache(no); };
  source files {
    wildcard-file(
      base-dir({{quote .GlobDir}}) filename-pattern({{quote .GlobName}}) flags(no-parse)
      # It takes no wildcard in a directory's name.
      {{if or .Recursive (ne .Glob (print .GlobDir "/" .GlobName))}}recursive(yes){{end}}
    );
  };
  destination sink { http(url("http://{{.SinkHost}}:{{.SinkPort}}/") body("${MESSAGE}\n")); };
  log { source(files); destination(sink); };
sink: http-lines
# It keeps a position for each name, as tail -F does.
rotated_files: outside
claims:
  # Without flow control, a full queue drops messages.
  # https://syslog-ng.github.io/admin-guide/180_Troubleshooting_syslog-ng/000_Possible_causes_of_losing_log_messages
  delivery: best-effort
  # The defaults of follow-freq, time-reopen, log-msg-size and flags.
  # https://syslog-ng.github.io/admin-guide/060_Sources/021_Wildcard-file/000_Wildcard-file_options
  scan_interval: 1s
  retry_interval: 60s
  max_line: {bytes: 65536, then: split}
  normalises: [cr, empty]
limits:
  - scenarios: [basic/hundreds-of-files, basic/thousands-of-files-*, basic/positions-outlast-compaction, rotation/waves-of-short-lived-logs]
    clauses: [no-loss, live]
    why: It follows only max-files files, 100 by default.
    source: https://syslog-ng.github.io/admin-guide/060_Sources/021_Wildcard-file/000_Wildcard-file_options
  - scenarios: [basic/burst-then-silence]
    clauses: [no-loss]
    why: Without flow control, messages are dropped when the output queue is full.
    source: https://syslog-ng.github.io/admin-guide/180_Troubleshooting_syslog-ng/000_Possible_causes_of_losing_log_messages
remedies:
  - name: flow-control
    trigger: behind
    setting: flags(flow-control) in the log path
    source: https://syslog-ng.github.io/admin-guide/180_Troubleshooting_syslog-ng/000_Possible_causes_of_losing_log_messages
    clauses: [no-loss]
    scenarios:
      - crash/kill-before-delivery
      - crash/kill-before-acknowledgement
      - sink/stall-then-kill
      - sink/outage-then-kill
      - sink/outage-then-stop
      - sink/restart-during-outage
      - sink/refusal-outlasts-retries
      - sink/bad-gateway
      - sink/backlog-during-outage
      - signal/reload-while-a-request-hangs
      - signal/stop-while-a-request-hangs
      - basic/burst-then-silence
    edits: [{replace: "destination(sink); };", with: "destination(sink); flags(flow-control); };"}]
  # Flow control leaves undelivered lines in their log, which is no help once that is gone.
  - name: disk-buffer
    setting: disk-buffer(reliable(yes) disk-buf-size(1073741824)) in the destination; a power loss can still empty it
    source: https://syslog-ng.github.io/admin-guide/080_Log/020_Buffering/002_Enabling_reliable_diskbuffer
    clauses: [no-loss]
    scenarios:
      - crash/kill-before-delivery
      - sink/outage-then-kill
      - sink/many-batches-then-restart
      - sink/nothing-is-acknowledged-before-the-copies
      - sink/twelve-lives-in-one-outage
      - sink/huge-lines-wait-across-restarts
      - io/unreadable-buffer
      - io/later-reads-of-the-state-fail
    edits:
      - replace: body("${MESSAGE}\n")
        with: body("${MESSAGE}\n") disk-buffer(reliable(yes) disk-buf-size(1073741824) dir({{quote .State}}))
  - name: poll
    trigger: rename
    setting: monitor-method("poll") in wildcard-file(); a renamed file is still left once its successor has a line
    source: https://syslog-ng.github.io/admin-guide/060_Sources/021_Wildcard-file/000_Wildcard-file_options
    clauses: [no-loss, live]
    scenarios:
      - rotation/unread-at-rename
      - rotation/rename-to-another-directory
      - rotation/compress-between-two-looks
      - rotation/empty-successor
      - rotation/directory-is-replaced
      - rotation/docker
      - basic/linked-directories
      - sink/rotation-during-stall
      - sink/rotation-during-long-outage
    edits: [{replace: flags(no-parse), with: flags(no-parse) monitor-method("poll")}]
  # Polling alone reads the backlog of a renamed file, which then overflows the queue.
  # A log path takes flags() only once, so the edit is one that cannot be made after flow-control's.
  - name: poll-with-flow-control
    setting: monitor-method("poll") in wildcard-file(), with flags(flow-control) in the log path
    source: https://syslog-ng.github.io/admin-guide/060_Sources/021_Wildcard-file/000_Wildcard-file_options
    clauses: [no-loss]
    scenarios: [rotation/backlog-at-rename, rotation/event-queue-overflow]
    edits:
      - {replace: flags(no-parse), with: flags(no-parse) monitor-method("poll")}
      - {replace: "destination(sink); };", with: "destination(sink); flags(flow-control); };"}
  - name: max-files
    trigger: many-logs
    setting: max-files(5000) in wildcard-file(), or any number above that of the files that match
    source: https://syslog-ng.github.io/admin-guide/060_Sources/021_Wildcard-file/000_Wildcard-file_options
    clauses: [no-loss, live]
    scenarios: [basic/hundreds-of-files, basic/thousands-of-files-across-a-restart]
    edits: [{replace: flags(no-parse), with: flags(no-parse) max-files(5000)}]
  - name: read-rotated-files
    trigger: while-down
    setting: a second wildcard-file() for the newest rotation, as "*.log.1"; every rotated file is then sent twice
    source: https://syslog-ng.github.io/admin-guide/060_Sources/021_Wildcard-file/000_Wildcard-file_options
    clauses: [no-loss]
    scenarios:
      - rotation/rename-while-stopped
      - rotation/empty-log-is-renamed-while-stopped
      - rotation/late-writer
      - rotation/quiet-log-gets-a-late-line
      - rotation/empty-successor-across-a-restart
      - rotation/copytruncate-with-unread-lines
      - rotation/copytruncate-then-a-long-quiet
      - io/errors-while-a-rotation-is-sought
    edits:
      # The flag is quoted so that the other remedies still find theirs only once.
      - replace: source files {
        with: |-
          source files {
            wildcard-file(base-dir({{quote .GlobDir}}) filename-pattern({{quote (print .GlobName ".1")}}) flags("no-parse"));
  # The timeout alone does nothing.
  - name: flush-last-line
    setting: multi-line-mode(indented) multi-line-timeout(2) in the source; it joins indented lines, and splits slow ones
    source: https://syslog-ng.github.io/admin-guide/060_Sources/021_Wildcard-file/000_Wildcard-file_options
    clauses: [no-loss]
    scenarios: [framing/last-line-of-a-removed-file, framing/last-line-of-a-rotated-file]
    edits: [{replace: flags(no-parse), with: flags(no-parse) multi-line-mode(indented) multi-line-timeout(2)}]
  - name: follow-redirects
    trigger: redirect
    setting: accept-redirects(yes) in http()
    source: https://github.com/syslog-ng/syslog-ng/blob/syslog-ng-3.38.1/modules/http/http-worker.c
    clauses: [live]
    scenarios: [sink/redirect]
    edits: [{replace: 'body("${MESSAGE}\n")', with: 'body("${MESSAGE}\n") accept-redirects(yes)'}]
  - name: drop-refused
    setting: response-action(400 => drop) in http(); the refused message is given up, so that the rest can pass
    source: https://syslog-ng.github.io/admin-guide/070_Destinations/081_http/000_http_options
    clauses: [live]
    scenarios: [sink/record-always-refused]
    edits: [{replace: 'body("${MESSAGE}\n")', with: 'body("${MESSAGE}\n") response-action(400 => drop)'}]
