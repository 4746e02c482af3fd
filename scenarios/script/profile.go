package script

import (
	"slices"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/internal/suggest"
)

// ProfileNames lists the crash models that a scenario or a flag may name.
func ProfileNames() (names []string) {
	for _, profile := range faults.Profiles() {
		names = append(names, profile.Name)
	}
	return names
}

// ProfileNamed finds a crash model. With an error it gives the zero one.
func ProfileNamed(name string) (faults.Profile, error) {
	i := slices.Index(ProfileNames(), name)
	if i < 0 {
		return faults.Profile{}, suggest.Unknown("profile", name, ProfileNames())
	}
	return faults.Profiles()[i], nil
}
