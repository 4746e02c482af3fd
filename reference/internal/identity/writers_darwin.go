package identity

import "github.com/spf13/afero"

// WritersOf cannot tell here.
func WritersOf(afero.File) Writers { return WritersUnknown }
