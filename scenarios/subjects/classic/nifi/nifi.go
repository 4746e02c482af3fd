// Package nifi is a model of the FlowFile repository of Apache NiFi 1.28, with its
// weaknesses. It shares no code with the original, and what the harness finds in
// it is no verdict on that project.
//
// The files, the framing of the journal and the order of the calls to the disk are
// the original's. No directory is ever synced. Records have a simpler encoding,
// each content has a file of its own, and there are no overflow files or penalties.
//
// Its names may change from one release to the next.
package nifi

import (
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

const (
	checkpointEvery = 20 * time.Second
	contentDir      = "content"
)

// Subject returns the model with always.sync on, for the journal and for content.
// Only then does the original promise that a commit outlasts a power loss.
func Subject() *subject.Subject { return configured(true) }

func configured(alwaysSync bool) *subject.Subject {
	return &subject.Subject{
		Name:    "classic/nifi-wal",
		Summary: "A model of NiFi's FlowFile repository with always.sync on, weaknesses included.",
		// Within the repository, a commit is to take effect once.
		Claims: spec.Claims{Delivery: spec.ExactlyOnceDelivery, PowerLoss: alwaysSync},
		OpenQueues: func(env subject.Env, setup spec.Setup) (subject.Queues, error) {
			return open(env, setup.Queues, alwaysSync)
		},
	}
}

type repository struct {
	mu         sync.Mutex
	env        subject.Env
	alwaysSync bool
	log        *writeAheadLog
	// queues are by id.
	queues map[string]*queue
	// claims counts the flow files that point to each content.
	claims             map[uint64]int
	lastID, lastUnique uint64
	nextCheckpoint     time.Time
}

func open(env subject.Env, queues []string, alwaysSync bool) (*repository, error) {
	r := &repository{
		env: env, alwaysSync: alwaysSync, log: &writeAheadLog{fs: env.FS, dir: env.State},
		queues: map[string]*queue{}, claims: map[uint64]int{}, nextCheckpoint: env.Now().Add(checkpointEvery),
	}
	var life [4]byte
	if _, err := io.ReadFull(env.Rand, life[:]); err != nil {
		return nil, fmt.Errorf("drawing file names: %w", err)
	}
	r.lastUnique = uint64(binary.BigEndian.Uint32(life[:])) << 32
	for _, dir := range []string{journalsDir, swapDir, contentDir} {
		if err := env.FS.MkdirAll(path.Join(env.State, dir), 0o755); err != nil {
			return nil, err
		}
	}
	for _, name := range queues {
		r.queues[queueID(name)] = &queue{repository: r, id: queueID(name)}
	}
	known, err := r.log.restore()
	if err != nil {
		return nil, err
	}
	recovered := r.log.sorted()
	r.adopt(recovered)
	for _, f := range recovered {
		// That of an unknown queue stays in the log, and in no queue.
		if q := r.queues[f.queue]; q != nil {
			q.put(f)
		}
	}
	return r, r.attachSwapFiles(known)
}

func (r *repository) adopt(files []flowFile) {
	for _, f := range files {
		r.lastID = max(r.lastID, f.id)
		r.claims[f.content]++
	}
}

func (r *repository) attachSwapFiles(known map[string]bool) error {
	entries, err := afero.ReadDir(r.env.FS, r.swapPath(""))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		location := entry.Name()
		if strings.HasSuffix(location, partSuffix) {
			_ = r.env.FS.Remove(r.swapPath(location)) // The next start tries again.
		}
		if !known[location] {
			continue
		}
		files, err := r.readSwap(location)
		if err != nil {
			return err
		}
		r.adopt(files)
		if q := r.queues[strings.Split(location, "-")[1]]; q != nil {
			q.locations = append(q.locations, location)
		}
	}
	return nil
}

func (r *repository) newID() uint64 {
	r.lastID++
	return r.lastID
}

// unique gives a rising number for a file name, which no other life has used.
func (r *repository) unique() uint64 {
	r.lastUnique++
	return r.lastUnique
}

func (r *repository) contentPath(content uint64) string {
	return path.Join(r.env.State, contentDir, fmt.Sprintf("%016x", content))
}

func (r *repository) readContent(f flowFile) ([]byte, error) {
	if f.content == 0 {
		return nil, nil
	}
	data, err := afero.ReadFile(r.env.FS, r.contentPath(f.content))
	if err == nil && uint64(len(data)) < f.size {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, fmt.Errorf("content not found for %q: %w", f.label, err)
	}
	return data[:f.size], nil
}

func (r *repository) Begin() subject.Transaction { return &session{repository: r} }

func (r *repository) List(queue string, visit func(label string, content []byte)) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	files, err := r.queues[queueID(queue)].all()
	if err != nil {
		return err
	}
	for _, f := range files {
		content, err := r.readContent(f)
		if err != nil {
			return err
		}
		visit(f.label, content)
	}
	return nil
}

// Maintain is the checkpoint timer.
func (r *repository) Maintain() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.env.Now().Before(r.nextCheckpoint) {
		return nil
	}
	r.nextCheckpoint = r.env.Now().Add(checkpointEvery)
	journal := r.log.journal
	if !journal.used && journal.poison == nil {
		return nil
	}
	journal.sync()
	_ = journal.close() // The checkpoint is about to replace it.
	for _, content := range slices.Sorted(maps.Keys(r.claims)) {
		if r.claims[content] == 0 {
			delete(r.claims, content)
			_ = r.env.FS.Remove(r.contentPath(content)) // The original only logs this.
		}
	}
	return r.log.checkpoint(r.log.locations)
}

// Close neither syncs nor makes a checkpoint.
func (r *repository) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.journal.close()
}
