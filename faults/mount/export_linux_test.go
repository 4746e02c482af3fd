package mount

// LimitRecording lowers the limits of the recording that is under way.
func (m *Mount) LimitRecording(calls, bytes int) {
	m.server.mu.Lock()
	defer m.server.mu.Unlock()
	m.server.recording.maxCalls, m.server.recording.maxBytes = calls, bytes
}
