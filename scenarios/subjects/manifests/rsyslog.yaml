name: rsyslog
summary: rsyslog's imfile, through a disk queue, to RELP.
install: make compare, or Debian's rsyslog and rsyslog-relp
version: [rsyslogd, -v]
version_pattern: 'rsyslogd\s+(\S+)'
# Where it is isolated it writes its usual pid file, which a rotation may read.
command: [rsyslogd, -n, -f, "{{.Config}}", "{{if not .Isolated}}-iNONE{{end}}"]
config: |
  # Its own messages go to standard error, and not to the system's log socket.
  # The default message size is 8 KiB.
  global(workDirectory={{quote .State}} processInternalMessages="on" maxMessageSize="128k")
  # Its manual advises inotify. Polling gets past a failed read, and repeats more renamed files.
  # With inotify, readTimeout comes seconds late, and later still on a busy machine.
  module(load="imfile"{{if .Setup.Multiline}} mode="polling" pollingInterval="1"{{end}})
  module(load="omrelp")
  action(type="omfile" file="/dev/stderr")
  template(name="line" type="string" string="%rawmsg%")
  # These are its manual's settings for a queue that outlives a crash.
  ruleset(name="ship" queue.type="Disk" queue.filename="ship" queue.checkpointInterval="1"
    {{- if .Bench}}
    queue.dequeueBatchSize="4096" queue.maxFileSize="64m"
    {{- else}}
    # Without it, a power loss takes the queue. It costs several syncs for each line.
    queue.syncQueueFiles="on"
    {{- end}}
    {{- with .Setup.Buffer}}
    # Space is freed a file at a time.
    queue.maxDiskSpace="{{.}}" queue.maxFileSize="128k"
    {{- end}}
    # By default a stop waits 1.5 s for the queue to drain, and then loses the batch in hand.
    queue.timeoutShutdown="6000") {
    # By default a message is dropped at its first failure, and retries are 30 s apart.
    action(type="omrelp" target="{{.SinkHost}}" port="{{.SinkPort}}" template="line"{{if .Bench}} windowSize="4096"{{end}}
      action.resumeRetryCount="-1" action.resumeInterval="1" action.resumeIntervalMax="1")
  }
  input(type="imfile" file={{quote .Glob}} tag="app" ruleset="ship"
    # By default a truncation goes unnoticed, and a position is stored only at a clean stop.
    reopenOnTruncate="on" persistStateAfterSubmission="on"
    # No sender is woken until a whole batch is in the queue, and 1,024 lines would not fit a small one.
    {{if .Setup.Buffer}}maxSubmitAtOnce="16"{{end}}
    {{if .Setup.SkipToEnd}}freshStartTail="on"{{end}}
    {{with .Setup.Multiline}}startmsg.regex={{quote .}} escapeLF="off" readTimeout="2"{{end}})
sink: relp
syncs: nothing; its disk queue and positions outlive a kill
features: [multiline, skip-to-end, buffer]
claims:
  # Its promises end at the queue: RELP may lose messages at a shutdown, and so may a worker that is cancelled.
  # https://www.rsyslog.com/doc/configuration/modules/imrelp.html
  # https://www.rsyslog.com/doc/concepts/queues.html
  delivery: best-effort
  buffers: true
  retry_interval: 2s
  # https://www.rsyslog.com/doc/rainerscript/global.html
  max_line: {bytes: 131072, then: cut}
  # imfile's page says that empty lines are ignored.
  normalises: [empty]
limits:
  - scenarios: [crash/skip-to-end-after-restart]
    clauses: [no-loss]
    why: With freshStartTail, what is written between a shutdown and a restart may be skipped.
    source: https://www.rsyslog.com/doc/configuration/modules/imfile.html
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
