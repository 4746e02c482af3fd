name: rsyslog-defaults
summary: rsyslog's imfile to RELP, with its default settings.
install: make compare, or Debian's rsyslog and rsyslog-relp
version: [rsyslogd, -v]
version_pattern: 'rsyslogd\s+(\S+)'
# Where it is isolated it writes its usual pid file, which a rotation may read.
command: [rsyslogd, -n, -f, "{{.Config}}", "{{if not .Isolated}}-iNONE{{end}}"]
config: |
  # Its own messages go to standard error, and not to the system's log socket.
  global(workDirectory={{quote .State}} processInternalMessages="on")
  module(load="imfile")
  module(load="omrelp")
  action(type="omfile" file="/dev/stderr")
  template(name="line" type="string" string="%rawmsg%")
  ruleset(name="ship") {
    action(type="omrelp" target="{{.SinkHost}}" port="{{.SinkPort}}" template="line")
  }
  input(type="imfile" file={{quote .Glob}} tag="app" ruleset="ship")
sink: relp
claims:
  # A failed action discards its messages, and is tried again after 30 s.
  # https://www.rsyslog.com/doc/configuration/actions.html
  delivery: best-effort
  retry_interval: 30s
  # https://www.rsyslog.com/doc/rainerscript/global.html
  max_line: {bytes: 8096, then: cut}
  # https://www.rsyslog.com/doc/configuration/modules/imfile.html
  normalises: [empty]
limits:
  - scenarios:
      - framing/nul-inside-a-line
      - framing/nuls-at-the-edges-of-a-line
      - encoding/hole-inside-a-line
      - io/holes-between-lines
      - pair/many-holes-*
      - rotation/writer-without-append
      - rotation/truncated-writer-keeps-its-offset
    clauses: [no-loss, intact]
    why: imfile is meant for files of printable characters.
    source: https://www.rsyslog.com/doc/configuration/modules/imfile.html
  - scenarios: [identity/link-beside-its-target]
    clauses: [no-repeat]
    why: Its known bugs include that a symbolic link may not be processed properly.
    source: https://www.rsyslog.com/doc/configuration/modules/imfile.html
remedies:
  - name: reopen-on-truncate
    trigger: truncation
    setting: reopenOnTruncate="on" in each imfile input; it can still miss a truncation while rsyslog is stopped
    source: https://www.rsyslog.com/doc/configuration/modules/imfile.html
    clauses: [no-loss, intact, live]
    scenarios:
      - rotation/truncate-and-regrow
      - rotation/copytruncate
      - rotation/copytruncate-gap
      - rotation/copytruncate-inside-glob
      - rotation/copytruncate-under-an-open-writer
      - rotation/truncate-and-regrow-behind-a-header
      - rotation/truncate-and-repeat-header
      - rotation/truncate-to-the-same-size
      - rotation/restart-after-truncation
      - signal/reload-after-copytruncate
      - crash/kill-between-copy-and-truncate
      - identity/equal-header-outside-the-glob
    edits: [{replace: 'tag="app"', with: 'tag="app" reopenOnTruncate="on"'}]
  - name: retry-for-ever
    trigger: outage
    setting: action.resumeRetryCount="-1" in the action that forwards
    source: https://www.rsyslog.com/doc/configuration/actions.html
    clauses: [no-loss, live]
    scenarios:
      - sink/port-closed-at-start
      - sink/down-at-start
      - sink/port-closed
      - sink/early-close
      - sink/writes-during-outage
      - sink/backlog-during-outage
      - sink/backlog-outgrows-a-queue
      - sink/connection-errors-outlast-retries
      - sink/rotation-during-long-outage
      - sink/two-rotations-during-outage
      - sink/removed-log-outlasts-a-full-queue
      - signal/reload-during-outage
    edits: [{replace: 'type="omrelp"', with: 'type="omrelp" action.resumeRetryCount="-1"'}]
  # No setting saves the frames that omrelp has sent on a connection that then breaks, if rsyslog stops before it is back.
  - name: disk-queue
    trigger: kill
    setting: >-
      queue.type="Disk" queue.filename="fwd" queue.checkpointInterval="1" queue.syncQueueFiles="on" on the ruleset,
      action.resumeRetryCount="-1" in its action; slow, and unacknowledged RELP frames are still lost
    source: https://www.rsyslog.com/doc/concepts/queues.html
    clauses: [no-loss]
    scenarios:
      - sink/nothing-is-acknowledged-before-the-copies
      - crash/power-loss-with-only-copy-buffered
      - sink/twelve-lives-in-one-outage
    edits:
      - replace: ruleset(name="ship"
        with: ruleset(name="ship" queue.type="Disk" queue.filename="fwd" queue.checkpointInterval="1" queue.syncQueueFiles="on"
      - {replace: 'type="omrelp"', with: 'type="omrelp" action.resumeRetryCount="-1"'}
  - name: drain-at-stop
    setting: main_queue(queue.timeoutShutdown="6000"), or as many milliseconds as the queue needs to drain
    source: https://www.rsyslog.com/doc/concepts/queues.html
    clauses: [no-loss]
    scenarios: [crash/stop-during-backlog]
    edits: [{replace: 'module(load="omrelp")', with: "module(load=\"omrelp\")\nmain_queue(queue.timeoutShutdown=\"6000\")"}]
  # A rename that it sees happen is a race, so only those that it finds at a start are listed.
  - name: match-rotated-files
    trigger: while-down
    setting: a file pattern that matches rotated names too, as "*.log*", but no archives; a rotation may then repeat lines
    source: https://www.rsyslog.com/doc/configuration/modules/imfile.html
    clauses: [no-loss]
    scenarios:
      - rotation/rename-while-stopped
      - rotation/empty-log-is-renamed-while-stopped
      - rotation/directory-is-absent-at-a-start
      - basic/name-that-is-not-utf-8
      - basic/names-with-line-breaks
      - io/errors-while-a-rotation-is-sought
      - io/listing-fails-while-a-rotation-is-sought
    edits: [{replace: "{{quote .Glob}}", with: '{{quote (print .Glob "*")}}'}]
  - name: poll
    trigger: unreadable-log
    setting: mode="polling" pollingInterval="1" in module(load="imfile"); it costs more than inotify
    source: https://www.rsyslog.com/doc/configuration/modules/imfile.html
    clauses: [no-loss, live]
    scenarios: [io/read-error, io/each-read-fails-once]
    edits: [{replace: 'load="imfile"', with: 'load="imfile" mode="polling" pollingInterval="1"'}]
