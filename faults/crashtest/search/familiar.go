package search

// Familiar counts the kinds of point that earlier searches have met. A fuzzer's inputs mostly
// repeat them, and its time is better spent on further inputs. It serves one search at a time,
// and its zero value is ready.
type Familiar struct{ met map[pointKind]int }

// A kind is tried in each of the first recordings that have it, since the same calls may be
// harmless with one input and not with another. After that it is tried now and then.
const alwaysTried, thenEvery = 32, 16

// skips reports whether a search may leave out a kind that its recording has. A nil Familiar skips none.
func (f *Familiar) skips(kind pointKind) bool {
	if f == nil {
		return false
	}
	if f.met == nil {
		f.met = map[pointKind]int{}
	}
	f.met[kind]++
	return f.met[kind] > alwaysTried && f.met[kind]%thenEvery != 0
}
