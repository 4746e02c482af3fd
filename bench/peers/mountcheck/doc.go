// Package mountcheck tests the mounted disk against bbolt, which reads through a
// shared mapping and is known to survive power losses. A commit that it lost
// would be the mount's invention.
package mountcheck
