package calibrate

import "slices"

// litmus returns the workloads that each ask one question of a filesystem.
func litmus() []workload {
	file := func(size int64) []step { return []step{appendTo("/f", size)} }
	twoDirs := []step{mkdir("/a"), mkdir("/b"), appendTo("/a/f", 200)}
	temp := appendTo("/tmp", 300)
	return []workload{
		{name: "append", setup: file(200), steps: []step{appendTo("/f", 200)}},
		{name: "append/across-a-block", setup: file(4000), steps: []step{appendTo("/f", 200)}},
		{name: "append/from-a-block-boundary", setup: file(block), steps: []step{appendTo("/f", 6000)}},
		{name: "append/synced", setup: file(200), steps: []step{appendTo("/f", 200), fsync("/f")}},
		{name: "append/one-large", setup: file(200), steps: []step{appendTo("/f", 40*block)}},
		{name: "append/many-blocks", setup: file(0), steps: slices.Repeat([]step{appendTo("/f", block)}, 3)},
		{name: "append/many-lines", setup: file(200), steps: slices.Repeat([]step{appendTo("/f", 1500)}, 7), keepOpen: true},

		{name: "create", steps: file(200)},
		{name: "create/synced", steps: []step{appendTo("/f", 200), fsync("/f")}},
		{name: "create/in-a-new-directory", steps: []step{mkdir("/a"), appendTo("/a/f", 200), fsync("/a/f")}},
		{name: "remove", setup: file(200), steps: []step{remove("/f")}},
		{name: "remove/then-create", setup: file(2 * block), steps: []step{remove("/f"), appendTo("/f", 5000)}},

		{name: "replace", setup: file(200), steps: []step{temp, rename("/tmp", "/f")}},
		{name: "replace/new-name", steps: []step{temp, rename("/tmp", "/f")}},
		{name: "replace/file-synced", setup: file(200), steps: []step{temp, fsync("/tmp"), rename("/tmp", "/f")}},
		{name: "replace/directory-synced", setup: file(200), steps: []step{temp, rename("/tmp", "/f"), fsync("/")}},
		{name: "replace/both-synced", setup: file(200), steps: []step{temp, fsync("/tmp"), rename("/tmp", "/f"), fsync("/")}},
		{name: "replace/in-place", setup: file(200), steps: []step{rewrite("/f", 300)}},

		{name: "move", setup: twoDirs, steps: []step{rename("/a/f", "/b/f")}},
		{name: "move/source-synced", setup: twoDirs, steps: []step{rename("/a/f", "/b/f"), fsync("/a")}},
		{name: "move/target-synced", setup: twoDirs, steps: []step{rename("/a/f", "/b/f"), fsync("/b")}},

		{name: "truncate", setup: file(6000), steps: []step{truncate("/f", 100)}},
		{name: "truncate/then-append", setup: file(6000), steps: []step{truncate("/f", 0), appendTo("/f", 300)}, keepOpen: true},
		{name: "truncate/partly-then-append", setup: file(6000), steps: []step{truncate("/f", 1000), appendTo("/f", 4000)}},

		{name: "overwrite", setup: file(2 * block), steps: []step{overwrite("/f", 100, 200)}},
		{name: "overwrite/across-a-block", setup: file(2 * block), steps: []step{overwrite("/f", block-512, 1024)}},
		{name: "overwrite/two-blocks", setup: []step{appendTo("/f", block), appendTo("/f", block)}, steps: []step{overwrite("/f", block-512, 1024)}},
		{name: "overwrite/past-the-end", setup: file(3000), steps: []step{overwrite("/f", 2000, 3000)}},
		{name: "overwrite/leaving-a-gap", setup: file(3000), steps: []step{overwrite("/f", 2*block, 512)}},

		{name: "two-files", setup: []step{appendTo("/f", 200), appendTo("/g", 200)}, steps: []step{appendTo("/f", 200), appendTo("/g", 200)}},
		{name: "two-files/overwritten", setup: []step{appendTo("/f", 200), appendTo("/g", 200)}, steps: []step{
			overwrite("/f", 0, 100), overwrite("/g", 0, 100), fsync("/g"),
		}},
		{name: "two-files/second-synced", steps: []step{appendTo("/f", 200), appendTo("/g", 200), fsync("/g")}},

		{name: "rotate", setup: []step{appendTo("/log", 200), appendTo("/log.1", 300)}, keepOpen: true, steps: []step{
			appendTo("/log", 200), rename("/log.1", "/log.2"), rename("/log", "/log.1"), appendTo("/log", 100),
		}},
		{name: "rotate/copy-and-truncate", setup: []step{appendTo("/log", 5000)}, steps: []step{
			appendTo("/log.1", 5000), truncate("/log", 0), appendTo("/log", 100),
		}},
	}
}
