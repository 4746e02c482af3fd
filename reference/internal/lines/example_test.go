package lines_test

import (
	"fmt"
	"strings"

	"github.com/shipwreck/shipwreck/reference/internal/lines"
)

func Example() {
	reader, _ := lines.NewReader(lines.Format{})
	var cursor lines.Cursor
	for _, file := range []string{"one\r\ntw", "one\r\ntwo\n"} {
		result, _ := reader.Read(strings.NewReader(file), cursor, lines.Request{Size: int64(len(file))})
		for _, record := range result.Records {
			fmt.Printf("%d %s\n", record.Offset, record.Body)
		}
		cursor = result.Cursor
		reader.Reset()
	}
	// Output:
	// 0 one
	// 5 two
}
