name: syslog-ng
summary: syslog-ng's wildcard-file, with flow control and a reliable disk buffer, to HTTP.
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
  # Retries are 60 s apart by default, and a message may have 64 KiB.
  options { use-dns(no); dns-cache(no); time-reopen(1); log-msg-size(131072); };
  {{- if .Setup.Buffer}}
  # It drops what mem-buf-size cannot hold of the messages that flow control lets through, 100 for each file by default.
  options { min-iw-size-per-reader(2); };
  {{- end}}
  source files {
    wildcard-file(
      base-dir({{quote .GlobDir}}) filename-pattern({{quote .GlobName}})
      # It takes no wildcard in a directory's name.
      {{if or .Recursive (ne .Glob (print .GlobDir "/" .GlobName))}}recursive(yes){{end}}
      {{with .Setup.Encoding}}encoding({{quote .}}){{end}}
      # The flag empty-lines is left off: it would make a record of each NUL in a hole.
      flags(no-parse)
      # With inotify, the unread lines of a renamed file are lost.
      monitor-method("poll") follow-freq(0.1)
      # By default it follows only 100 files.
      max-files({{if .Bench}}1000{{else}}5000{{end}})
      {{- if .Bench}}
      # The window is shared out among max-files, and each share must hold a batch.
      log-fetch-limit(4096) log-iw-size(10000000)
      {{- end}}
    );
  };
  destination sink {
    http(
      url("http://{{.SinkHost}}:{{.SinkPort}}/")
      # By default it follows no redirect, and sends a refused request for ever.
      accept-redirects(yes) response-action(400 => drop, 413 => drop)
      {{if .Bench}}body("${MESSAGE}") body-suffix("\n") batch-lines(4096) batch-timeout(10){{else}}body("${MESSAGE}\n"){{end}}
      # Without it, reading stops when the sink does. Flow control begins where only
      # mem-buf-size is left, 163,840,000 bytes by default, so the buffer must be larger.
      disk-buffer(reliable(yes) dir({{quote .State}})
        {{- with .Setup.Buffer}} disk-buf-size({{.}}) mem-buf-size(900000){{else}} disk-buf-size(1073741824){{end}})
    );
  };
  # Without flow control, a full queue drops messages.
  log { source(files); destination(sink); flags(flow-control); };
sink: http-lines
syncs: nothing; its disk buffer and positions outlive a kill
# Multiline is left out: this sink would take one record for several.
features: [encoding, recursive, buffer]
# It keeps a position for each name, as tail -F does.
rotated_files: outside
claims:
  # https://syslog-ng.github.io/admin-guide/080_Log/020_Buffering/002_Enabling_reliable_diskbuffer
  delivery: at-least-once
  buffers: true
  retry_interval: 2s
  # Its manual says that a long line is cut; a file source splits it, and drops a CR.
  # https://github.com/syslog-ng/syslog-ng/blob/syslog-ng-3.38.1/lib/logproto/logproto-text-server.c
  max_line: {bytes: 131072, then: split}
  normalises: [cr, empty]
