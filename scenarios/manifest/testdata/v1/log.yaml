format: 1
kind: log
name: my-log
command: [my-log, "{{.State}}"]
trims: false
claims: {power_loss: true, splits_batches: true, startup: 2s}
