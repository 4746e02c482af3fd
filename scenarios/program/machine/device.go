package machine

import (
	"os"
	"syscall"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/mount"
)

// Device is the number that programs see for the mount, or zero if it cannot be told.
func (m *Machine) Device() uint64 { return deviceOf(m.Mount, m.dir) }

func deviceOf(m *mount.Mount, dir string) uint64 {
	info, err := m.Files().Stat(dir)
	if err != nil {
		return 0
	}
	return uint64(info.Sys().(*syscall.Stat_t).Dev) //nolint:unconvert // Its type differs between systems.
}

// ReserveDevice arranges, until release is called, for the next mount to get a device number if
// that is free. The kernel gives out the lowest, so this takes those below with empty mounts.
func ReserveDevice(wanted uint64) (release func()) {
	const mostMounts = 300
	var taken []func()
	for len(taken) < mostMounts {
		device, unmount := mountNothing()
		if device == 0 || device >= wanted {
			unmount()
			break
		}
		taken = append(taken, unmount)
	}
	return func() {
		for _, unmount := range taken {
			unmount()
		}
	}
}

// mountNothing gives the device zero if it fails. The mount that matters will then say why.
func mountNothing() (device uint64, unmount func()) {
	dir, err := os.MkdirTemp("", "shipwreck-")
	if err != nil {
		return 0, func() {}
	}
	m, err := mount.Serve(faults.New(faults.Options{}), dir, mount.Options{})
	if err != nil {
		return 0, func() { _ = os.Remove(dir) }
	}
	return deviceOf(m, dir), func() { _, _ = m.Close(), os.Remove(dir) }
}
