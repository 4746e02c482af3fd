# Each report belongs to those who wrote it, at its address. Which scenario and mutant
# stand for it is model-labelled, from excerpts.
- url: https://github.com/elastic/beats/pull/29368
  product: Filebeat
  scenario: sink/body-limit
  mutant: shipper/too-large-is-retried
- url: https://github.com/grafana/loki/pull/1840
  product: Promtail
  scenario: sink/rate-limit
  mutant: shipper/only-5xx-is-retried
- url: https://github.com/fluent/fluent-bit/issues/3495
  product: Fluent Bit
  scenario: sink/record-always-refused
  mutant: shipper/bad-record-is-retried
- url: https://github.com/fluent/fluent-bit/issues/6342
  product: Fluent Bit
  scenario: sink/part-of-a-batch-refused
  mutant: shipper/stored-part-sent-anew
- url: https://github.com/influxdata/telegraf/issues/2191
  product: Telegraf
  scenario: sink/redirect
  mutant: shipper/redirect-not-followed
- url: https://github.com/fluent/fluentd/issues/3139
  product: Fluentd
  scenario: sink/late-answer
  mutant: shipper/retry-is-cut-short
- url: https://github.com/influxdata/telegraf/issues/3573
  product: Telegraf
  scenario: signal/reload
  mutant: shipper/deaf-after-reload
- url: https://github.com/grafana/loki/issues/10998
  product: Promtail
  scenario: framing/cri-last-fragment-of-a-removed-pod
  mutant: lines/last-fragment-dropped
- url: https://github.com/fluent/fluent-bit/issues/1595
  product: Fluent Bit
  scenario: framing/docker-streams-interleave
  mutant: lines/docker-streams-mixed
- url: https://github.com/fluent/fluent-bit/issues/4387
  product: Fluent Bit
  scenario: framing/cri-multiline-streams-interleave
  mutant: lines/multiline-streams-mixed
- url: https://github.com/elastic/beats/issues/49259
  product: Filebeat
  scenario: framing/cri-message-of-4000-fragments
  mutant: lines/fragments-joined-without-limit
- url: https://github.com/elastic/beats/issues/8175
  product: Filebeat
  scenario: framing/docker-restart-after-joined-fragments
  mutant: lines/fragments-not-counted
- url: https://github.com/grafana/loki/issues/3458
  product: Promtail
  scenario: rotation/short-lived-pods
  mutant: taildir/scans-rarely
- url: https://github.com/vectordotdev/vector/issues/17644
  product: Vector
  scenario: io/damaged-buffer
  mutant: shipper/stuck-on-damage
- url: https://github.com/fluent/fluent-bit/issues/7402
  product: Fluent Bit
  scenario: sink/full-buffer
  mutant: shipper/full-buffer-drops
- url: https://github.com/fluent/fluent-bit/issues/10656
  product: Fluent Bit
  scenario: io/one-unreadable-directory
  mutant: taildir/one-directory-ends-the-scan
- url: https://github.com/grafana/loki/issues/17001
  product: Promtail
  scenario: io/search-only-directory
  mutant: taildir/lists-named-directories
- url: https://github.com/grafana/loki/issues/5731
  product: Promtail
  scenario: io/huge-sparse-file
  mutant: taildir/hole-is-text
- url: https://github.com/vectordotdev/vector/issues/2681
  product: Vector
  scenario: io/preallocated-and-mapped
  mutant: taildir/nuls-are-passed
- url: https://github.com/elastic/logstash/issues/8037
  product: Logstash
  scenario: basic/thousands-of-files-across-a-restart
  mutant: taildir/few-positions
- url: https://github.com/rsyslog/rsyslog/issues/3929
  product: rsyslog
  scenario: sink/connections-reset
  mutant: shipper/write-is-delivery
- url: https://github.com/grafana/alloy/issues/5493
  product: Alloy
  scenario: io/unreadable-state
  mutant: shipper/unreadable-state-ignored
- url: https://github.com/rsyslog/rsyslog/issues/1290
  product: rsyslog
  scenario: basic/times-leap-ahead-and-back
  mutant: taildir/waits-for-the-clock
- url: https://github.com/rsyslog/rsyslog/issues/939
  product: rsyslog
  scenario: sink/early-close
  mutant: shipper/write-is-delivery
