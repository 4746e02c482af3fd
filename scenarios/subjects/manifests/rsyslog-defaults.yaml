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
  - scenarios: [framing/nul-inside-a-line, encoding/hole-inside-a-line, rotation/writer-without-append]
    clauses: [no-loss, intact]
    why: imfile is meant for files of printable characters.
    source: https://www.rsyslog.com/doc/configuration/modules/imfile.html
  - scenarios: [identity/link-beside-its-target]
    clauses: [no-repeat]
    why: Its known bugs include that a symbolic link may not be processed properly.
    source: https://www.rsyslog.com/doc/configuration/modules/imfile.html
