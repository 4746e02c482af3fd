package calibrate

import (
	"fmt"
	"os"
	"slices"
	"syscall"

	"github.com/leanovate/gopter"
	"github.com/leanovate/gopter/gen"

	"github.com/shipwreck/shipwreck/faults"
)

// generate returns n workloads that depend only on the seed. A smaller n gives a
// prefix of a larger one.
func generate(seed int64, n int) []workload {
	params, steps := gopter.DefaultGenParameters().CloneWithSeed(seed), anyStep()
	workloads := make([]workload, n)
	for i := range workloads {
		// Most random steps name a file that is not there. A dry run drops those.
		dryRun := &player{fsys: faults.New(faults.Options{}).Process(faults.ProcessOptions{})}
		draw := func(count int) (drawn []step) {
			for len(drawn) < count {
				if s := steps(params).Result.(step); dryRun.play(s) == nil {
					drawn = append(drawn, s)
				}
			}
			return drawn
		}
		workloads[i] = workload{
			name:  fmt.Sprintf("generated/%d", i),
			setup: draw(2 + params.Rng.Intn(5)), steps: draw(1 + params.Rng.Intn(10)), keepOpen: params.NextBool(),
		}
	}
	return workloads
}

// anyStep uses few names, so that steps meet, and sizes around sectors and blocks.
func anyStep() gopter.Gen {
	file := gen.OneConstOf("/f", "/f", "/g", "/h", "/a/f", "/b/f")
	dir := gen.OneConstOf("/a", "/b")
	size := gen.OneGenOf(
		gen.Int64Range(1, 600), gen.Int64Range(1, 3*block),
		gen.OneConstOf(int64(512), int64(block-1), int64(block), int64(block+1), int64(2*block)),
	)
	position := gen.OneGenOf(gen.Const(int64(0)), size, size)
	flag := gen.OneConstOf(0, 0, 0, 0, 0, syscall.O_DSYNC, syscall.O_DSYNC, os.O_SYNC)
	shaped := func(weight int, v verb, path, to, offset, size gopter.Gen) []gopter.Gen {
		return slices.Repeat([]gopter.Gen{gopter.CombineGens(path, to, offset, size, flag).Map(func(f []any) step {
			s := step{verb: v, path: f[0].(string), to: f[1].(string), offset: f[2].(int64), size: f[3].(int64)}
			if s.writes() {
				s.flag = f[4].(int)
			}
			return s
		})}, weight)
	}
	none, zero := gen.Const(""), gen.Const(int64(0))
	return gen.OneGenOf(slices.Concat(
		shaped(6, verbAppend, file, none, zero, size),
		shaped(1, verbRewrite, file, none, zero, size),
		shaped(6, verbOverwrite, file, none, position, size),
		shaped(4, verbTruncate, file, none, zero, position),
		shaped(1, verbAllocate, file, none, position, size),
		shaped(1, verbPunch, file, none, position, size),
		shaped(1, verbZero, file, none, position, size),
		shaped(2, verbSync, file, none, zero, zero),
		shaped(3, verbSyncData, file, none, zero, zero),
		shaped(1, verbLink, file, file, zero, zero),
		shaped(1, verbSync, gen.OneConstOf("/", "/a", "/b"), none, zero, zero),
		shaped(5, verbRename, file, file, zero, zero),
		shaped(1, verbRename, dir, dir, zero, zero),
		shaped(2, verbRemove, file, none, zero, zero),
		shaped(1, verbRemove, dir, none, zero, zero),
		shaped(2, verbMkdir, dir, none, zero, zero),
	)...)
}
