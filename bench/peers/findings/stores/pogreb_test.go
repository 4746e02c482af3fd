package stores

import (
	"io"
	"log"
	"reflect"
	"testing"

	"github.com/akrylysov/pogreb"

	"github.com/shipwreck/shipwreck/faults/crashtest"
)

func openPogreb(dir string) (crashtest.KeyValue, error) {
	o := &pogreb.Options{BackgroundSyncInterval: -1}
	// Only a segment of 32 MiB is compacted, and the field that says so is not exported.
	*(*uint32)(reflect.ValueOf(o).Elem().FieldByName("compactionMinSegmentSize").Addr().UnsafePointer()) = 1
	db, err := pogreb.Open(dir, o)
	return crashtest.KeyValue{
		Get: func(key []byte) ([]byte, bool, error) {
			value, err := db.Get(key)
			return value, value != nil, err
		},
		Put:    db.Put,
		Delete: db.Delete,
		Compact: func() error {
			_, err := db.Compact()
			return err
		},
		Close: db.Close,
	}, err
}

func TestPogreb(t *testing.T) {
	pogreb.SetLogger(log.New(io.Discard, "", 0))
	runKeyValue(t, crashtest.KeyValueTest{Open: openPogreb, Claims: crashtest.Claims{Serial: true, MinSize: 1}})
}
