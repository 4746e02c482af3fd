package calibrate

import (
	"os"
	"slices"
	"syscall"
)

// litmus returns the workloads that each ask one question of a filesystem.
func litmus() []workload {
	file := func(size int64) []step { return []step{appendTo("/f", size)} }
	twoDirs := []step{mkdir("/a"), mkdir("/b"), appendTo("/a/f", 200)}
	temp := appendTo("/tmp", 300)
	// Written block by block, so that the cache does not hold the file as one large page.
	blocks := slices.Repeat(file(block), 3)
	moved := rename("/f", "/g")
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
		{name: "truncate/larger", setup: file(200), steps: []step{truncate("/f", 6000)}},
		{name: "truncate/then-create", setup: file(6000), steps: []step{truncate("/f", 0), appendTo("/g", 200)}},
		{name: "truncate/directory-synced", setup: file(6000), steps: []step{truncate("/f", 0), fsync("/")}},
		{name: "truncate/data-synced", setup: file(6000), steps: []step{truncate("/f", 100), fdatasync("/f")}},

		{name: "fdatasync/append", setup: file(200), steps: []step{appendTo("/f", 6000), fdatasync("/f")}},
		{name: "fdatasync/create", steps: []step{appendTo("/f", 0), fdatasync("/f")}},
		{name: "fdatasync/rename", setup: file(200), steps: []step{moved, fdatasync("/g")}},
		{name: "fdatasync/link", setup: file(200), steps: []step{link("/f", "/g"), fdatasync("/g")}},
		{name: "fdatasync/rename-then-overwrite", setup: file(200), steps: []step{moved, overwrite("/g", 0, 100), fdatasync("/g")}},
		{name: "fdatasync/rename-then-append", setup: file(200), steps: []step{moved, appendTo("/g", 100), fdatasync("/g")}},
		{name: "fdatasync/rename-then-fill", setup: []step{appendTo("/f", 0), fallocate(verbAllocate, "/f", 0, 2*block)}, steps: []step{
			moved, overwrite("/g", 0, 100), fdatasync("/g"),
		}},
		{name: "fdatasync/directory", setup: file(200), steps: []step{moved, fdatasync("/")}},

		{name: "dsync/elsewhere", setup: blocks, steps: []step{overwrite("/f", 0, 100), overwrite("/f", 2*block, 100).with(syscall.O_DSYNC)}},
		{name: "dsync/same-block", setup: blocks, steps: []step{overwrite("/f", 0, 100), overwrite("/f", 3000, 100).with(syscall.O_DSYNC)}},
		{name: "dsync/after-an-append", setup: file(200), steps: []step{appendTo("/f", 2*block), appendTo("/f", 100).with(syscall.O_DSYNC)}},
		{name: "dsync/before-an-append", setup: blocks, steps: []step{appendTo("/f", block), overwrite("/f", 0, 100).with(syscall.O_DSYNC)}},
		{name: "dsync/after-a-truncate", setup: blocks, steps: []step{truncate("/f", 5000), overwrite("/f", 0, 100).with(syscall.O_DSYNC)}},
		{name: "dsync/after-a-rename", setup: blocks, steps: []step{moved, overwrite("/g", 0, 100).with(syscall.O_DSYNC)}},
		{name: "dsync/behind-a-gap", setup: file(512), steps: []step{overwrite("/f", 2*block, 100), overwrite("/f", 512, 100).with(syscall.O_DSYNC)}},
		{name: "dsync/into-a-gap", setup: file(0), steps: []step{overwrite("/f", 3*block, 100), overwrite("/f", block, 100).with(syscall.O_DSYNC)}},
		{name: "osync/elsewhere", setup: blocks, steps: []step{overwrite("/f", 0, 100), overwrite("/f", 2*block, 100).with(os.O_SYNC)}},
		{name: "osync/after-a-rename", setup: blocks, steps: []step{moved, overwrite("/g", 0, 100).with(os.O_SYNC)}},

		{name: "fallocate/punch", setup: blocks, steps: []step{fallocate(verbPunch, "/f", 100, 2*block)}},
		{name: "fallocate/zero", setup: blocks, steps: []step{fallocate(verbZero, "/f", block, 3*block)}},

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
