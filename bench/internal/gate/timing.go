package gate

import (
	"fmt"
	"math"
	"slices"

	"github.com/shipwreck/shipwreck/bench/internal/measure"
)

const (
	// FewestRounds is what it takes for any outcome to be rarer than falseAlarm.
	FewestRounds = 7
	// falseAlarm bounds the chance that one measure of two equal builds is called slower.
	falseAlarm = 0.001
	// leastSlowdown is about what moving code around in memory can do, which a second
	// run of one binary does not show.
	leastSlowdown = 0.05
	// mostNoise is the floor above which finding no slowdown says too little.
	mostNoise = 0.25
)

// A Conclusion is what the rounds say of one measure.
type Conclusion string

// The conclusions.
const (
	NotSlower Conclusion = "ok"
	Slower    Conclusion = "SLOWER"
	// Unclear means that the run was too noisy to tell.
	Unclear Conclusion = "unclear"
)

// A Timing compares two builds in one measure of one workload.
type Timing struct {
	Workload, Measure string
	// Ratio is the new build's time over the old one's, in the median round.
	Ratio float64
	// Floor is how far above 1 noise alone could put the Ratio, going by how the two runs
	// of the old build differ.
	Floor float64
	// Slowest counts the Rounds in which the new build was behind both of those.
	Slowest, Rounds int
	Conclusion      Conclusion
}

// compareTimes takes the times of each round: two of the old build, and one of the new.
func compareTimes(workload, measureName string, times [3][]float64) Timing {
	old, again, changed := times[0], times[1], times[2]
	t := Timing{Workload: workload, Measure: measureName, Rounds: len(changed)}
	ratios, noise := make([]float64, t.Rounds), make([]float64, t.Rounds)
	for i := range changed {
		ratios[i] = changed[i] / math.Sqrt(old[i]*again[i])
		noise[i] = math.Abs(math.Log(old[i] / again[i]))
		if changed[i] > max(old[i], again[i]) {
			t.Slowest++
		}
	}
	slices.Sort(noise)
	// For normal noise this is a little over three standard errors of the median. The
	// upper quartile is not moved by a few stalls, as a standard deviation would be.
	t.Floor = math.Expm1(3 * noise[(3*t.Rounds-1)/4] / math.Sqrt(float64(t.Rounds)))
	t.Ratio, _, _ = measure.Spread(ratios)
	switch above := t.Ratio > 1+max(t.Floor, leastSlowdown); {
	case above && chanceOfSlowest(t.Slowest, t.Rounds) < falseAlarm:
		t.Conclusion = Slower
	case above || t.Floor > mostNoise:
		t.Conclusion = Unclear
	default:
		t.Conclusion = NotSlower
	}
	return t
}

// chanceOfSlowest is how often one of three equal builds is last in at least so many
// rounds. It holds whatever the shape of the noise.
func chanceOfSlowest(times, rounds int) (chance float64) {
	exactly := math.Pow(1.0/3, float64(rounds))
	for k := rounds; k >= times; k-- {
		chance += exactly
		exactly *= 2 * float64(k) / float64(rounds-k+1)
	}
	return chance
}

func (t Timing) String() string {
	return fmt.Sprintf("%-8s %-16s %-8s %5.2f times   noise floor %4.1f%%   slowest in %d of %d rounds",
		t.Conclusion, t.Workload, t.Measure, t.Ratio, 100*t.Floor, t.Slowest, t.Rounds)
}
