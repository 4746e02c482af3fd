package main

import (
	"bytes"
	"io/fs"
)

// The scripts that show a shipper's fail with no harness lie in this folder, below the shippers' page.
// The list says which cases each stands for.
const (
	reproductionsDir  = "findings/shippers"
	reproductionsList = "cases.csv"
)

var reproductionColumns = []string{"script", "subject", "scenario"}

func (c cells) addReproductions(dir fs.FS) error {
	text, err := fs.ReadFile(dir, reproductionsList)
	if err != nil {
		return err
	}
	rows, err := readTable(bytes.NewReader(text), reproductionColumns)
	if err != nil {
		return err
	}
	for _, row := range rows {
		if _, err := fs.Stat(dir, row[0]); err != nil {
			return err
		}
		k := key{row[1], row[2]}
		if reproduced, ran := c[k]; ran {
			reproduced.reproduction = row[0]
			c[k] = reproduced
		}
	}
	return nil
}
