package taildir

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A naming is the way in which a rotation's name was made from its log's name.
type naming int

const (
	// numbered is app.log.1, and dated is app.log-20260131. Hardly anything but a
	// rotation is named so, or as packed is: app.log.gz.
	numbered naming = iota
	dated
	packed
	// backup is app.log.old or app.log_2, which a person may have made for any reason.
	backup
	// infixed is app.1.log or app-20260131.log, which may be another program's log.
	infixed
)

func (n naming) conventional() bool { return n <= packed }

// A rotation is one reading of a file's name, as a rotation of the log called original.
type rotation struct {
	original string
	naming   naming
	number   int
}

var (
	packedSuffixes = []string{
		".gz", ".bz2", ".xz", ".zst", ".zstd", ".lz4", ".lz", ".lzma", ".lzo", ".Z", ".z", ".zip", ".7z", ".br", ".sz", ".tgz", ".tar",
	}
	months         = []string{"Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"}
	backupSuffixes = []string{".old", ".bak", ".backup", ".prev", ".orig", ".save", ".tmp", "~"}
)

// unpacked returns a name without the suffixes that compression adds.
func unpacked(name string) string {
	for slices.Contains(packedSuffixes, filepath.Ext(name)) {
		name = strings.TrimSuffix(name, filepath.Ext(name))
	}
	return name
}

// readName returns every log that a file with the given base name may be a rotation of.
func readName(name string) (readings []rotation) {
	bare := unpacked(name)
	if bare != name {
		readings = append(readings, rotation{original: bare, naming: packed})
	}
	for _, suffix := range backupSuffixes {
		if original, ok := strings.CutSuffix(bare, suffix); ok {
			readings = append(readings, rotation{original: original, naming: backup})
			for _, r := range appendStamps(nil, original) {
				readings = append(readings, rotation{r.original, backup, r.number})
			}
		}
	}
	readings = appendStamps(readings, bare)

	extension := filepath.Ext(bare)
	if extension == "" || isDigit(extension[len(extension)-1]) {
		return readings
	}
	for _, r := range appendStamps(nil, strings.TrimSuffix(bare, extension)) {
		// worker-2.log is the usual name of a second worker's log, unless it has been compressed.
		if r.naming != backup || bare != name {
			readings = append(readings, rotation{r.original + extension, infixed, r.number})
		}
	}
	return readings
}

// appendStamps reads the number or the time at the end of a name, from each
// separator that it could start at.
func appendStamps(readings []rotation, name string) []rotation {
	// A date has eight digits. Shorter numbers are as likely to be process ids or ports.
	const numberDigits, dateDigits = 3, 8
	digits := 0
	for at := len(name) - 1; at > 0; at-- {
		c, stamp := name[at], name[at+1:]
		switch {
		case isDigit(c):
			digits++
		case digits > 0 && at > 2 && slices.Contains(months, name[at-2:at+1]):
			digits, at = digits+2, at-2
		case digits >= dateDigits && isDigit(stamp[0]) && !strings.ContainsRune("._-TZ:+", rune(c)):
			return append(readings, rotation{original: name[:at+1], naming: backup})
		case c == 'T' || c == 'Z' || c == ':' || c == '+':
		case c != '.' && c != '-' && c != '_', stamp == "", !isDigit(stamp[0]) && !slices.Contains(months, stamp[:min(3, len(stamp))]):
			return readings
		case digits >= dateDigits:
			readings = append(readings, rotation{original: name[:at], naming: dated})
		case c == '.' && digits == len(stamp) && digits <= numberDigits:
			number, _ := strconv.Atoi(stamp) // It is three digits at most.
			readings = append(readings, rotation{name[:at], numbered, number})
		default:
			readings = append(readings, rotation{original: name[:at], naming: backup})
		}
	}
	return readings
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// asRotation reads the base name of path as a rotation of the log at logPath.
func asRotation(path, logPath string) (rotation, bool) {
	for _, r := range readName(filepath.Base(path)) {
		if r.original == filepath.Base(logPath) {
			return r, true
		}
	}
	return rotation{}, false
}

func isRotation(path, logPath string) bool {
	_, ok := asRotation(path, logPath)
	return ok
}

// isUsualRotation reports whether path has a name that hardly anything but a rotation of logPath has.
func isUsualRotation(path, logPath string) bool {
	r, ok := asRotation(path, logPath)
	return ok && r.naming.conventional()
}

// sameBaseName reports whether two paths differ only in directory or compression.
func sameBaseName(a, b string) bool { return unpacked(filepath.Base(a)) == unpacked(filepath.Base(b)) }
