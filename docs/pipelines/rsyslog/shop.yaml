name: our-rsyslog
extends: rsyslog
files: {/etc/rsyslog.conf: ./rsyslog.conf, /etc/logrotate.d/shop: ./logrotate.conf}
logs: [/var/log/shop/orders-*.json, /var/log/shop/access.log, /var/log/shop/workers/*.log]
line: ['{"level":"info","msg":"{{.Text}}"}', 'GET /cart 200 {{.Text}}', "{{.Time}} ERROR {{.Text}}\n  at Worker.run"]
state: [/var/spool/rsyslog]
sink: elasticsearch
sink_address: search.example.test:9200
rotate: [logrotate, -f, /etc/logrotate.d/shop]
