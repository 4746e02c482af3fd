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
      {{if ne .Glob (print .GlobDir "/" .GlobName)}}recursive(yes){{end}}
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
  - scenarios: [basic/hundreds-of-files]
    clauses: [no-loss, live]
    why: It follows only max-files files, 100 by default.
    source: https://syslog-ng.github.io/admin-guide/060_Sources/021_Wildcard-file/000_Wildcard-file_options
  - scenarios: [basic/burst-then-silence]
    clauses: [no-loss]
    why: Without flow control, messages are dropped when the output queue is full.
    source: https://syslog-ng.github.io/admin-guide/180_Troubleshooting_syslog-ng/000_Possible_causes_of_losing_log_messages
