// Package pastbugs tests that shipwreck names the cause of bugs that were reported in other
// projects, and does not name it once the bug is mended. bench/peers/pastbugs/README.md lists them.
//
// It is a module of its own, whose go.mod has each library after its fix. The workspace
// buggy.work replaces them with versions from before, and one test runs the others again in it.
package pastbugs
