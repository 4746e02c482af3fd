// Package fuzz makes up scenarios that nobody wrote, and holds the reference to
// the spec on them.
//
// Its tests draw lists of steps with gopter, and its fuzz targets decode them from
// bytes. A step that cannot apply is dropped, so every list, and every part of
// one, is a scenario. A failure prints a file that `shipwreck replay` runs.
package fuzz
