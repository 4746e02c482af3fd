package refcmd

import (
	"cmp"
	"errors"
	"expvar"
	"fmt"
	"io"
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/internal/suggest"
	"github.com/shipwreck/shipwreck/reference/shipper/sink"
	"github.com/shipwreck/shipwreck/reference/spooldir"
	"github.com/shipwreck/shipwreck/reference/taildir"
	"github.com/shipwreck/shipwreck/reference/wal"
)

// taildirName is shared by all groups, so that a file keeps its position when
// the globs change, and is shipped once when several match it.
const taildirName = "taildir"

// assemble writes nothing, so that bad usage leaves no trace.
func (f *shipFlags) assemble() (*preparedShipper, error) { return f.assembleLoggingTo(os.Stderr) }

func (f *shipFlags) assembleLoggingTo(log io.Writer) (*preparedShipper, error) {
	if err := f.makeAbsolute(); err != nil {
		return nil, err
	}
	if err := f.checkFormat(); err != nil {
		return nil, err
	}
	s := &preparedShipper{options: f.shipper, metrics: f.metrics, once: f.once, counters: map[string]expvar.Func{}}
	s.options.StateDir, s.options.Logger, s.options.MaxBuffer = f.state, f.logger(log), int64(f.maxBuffer)
	// The log takes a few segments beyond its bound, so a small bound needs small ones.
	s.options.SegmentBytes = min(max(s.options.MaxBuffer/8, 64<<10), wal.DefaultSegmentBytes)
	for _, add := range []func(*preparedShipper) error{f.addSink, f.addTaildir, f.addSpooldirs, f.addResend} {
		if err := add(s); err != nil {
			return nil, err
		}
	}
	return s, f.refuseOverlap()
}

func (f *shipFlags) logger(log io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: f.logLevel}
	if f.logJSON {
		return slog.New(slog.NewJSONHandler(log, options))
	}
	return slog.New(slog.NewTextHandler(log, options))
}

// commonEncodings are suggested in place of a name that is no encoding's.
var commonEncodings = []string{
	"utf-8", "utf-16", "utf-16le", "utf-16be", "utf-32", "utf-32le", "utf-32be", "iso-8859-1", "iso-8859-15",
	"windows-1251", "windows-1252", "gbk", "gb18030", "big5", "shift_jis", "euc-jp", "euc-kr", "koi8-r", "us-ascii",
}

func (f *shipFlags) checkFormat() error {
	if err := (taildir.Format{Encoding: f.format.Encoding}).Validate(); errors.Is(err, taildir.ErrUnknownEncoding) {
		return suggest.Unknown("encoding", f.format.Encoding, commonEncodings)
	} else if err != nil {
		return err
	}
	names := []string{f.headers.file, f.headers.basename, f.headers.offset}
	for i, name := range names {
		if name != "" && (slices.Contains(names[:i], name) || slices.ContainsFunc(f.groupHeaders, func(h groupHeader) bool { return h.name == name })) {
			return fmt.Errorf("two headers are named %q", name)
		}
	}
	return f.format.Validate()
}

// plainWord is what an error may repeat of --to. Anything else could be a URL that lacks
// its scheme, with a secret in it.
var plainWord = regexp.MustCompile(`^[\w+.-]{1,16}$`)

const sinkForms = "file:PATH, tcp://HOST:PORT, http://URL, http+json://URL or broker://HOST:PORT/TOPIC"

func (f *shipFlags) addSink(s *preparedShipper) (err error) {
	schemes := []string{"file", "tcp", "http", "https", "http+json", "https+json", "broker"}
	switch scheme := f.scheme(); {
	case !slices.Contains(schemes, scheme) && !plainWord.MatchString(scheme):
		return fmt.Errorf("--to names no kind of sink; write %s", sinkForms)
	case !strings.Contains(f.to, ":"):
		return fmt.Errorf("--to %q names no kind of sink; did you mean %q?", f.to, "file:"+f.to)
	case !slices.Contains(schemes, scheme):
		return suggest.Unknown("kind of sink", scheme, schemes)
	case f.format.Multiline != nil && (scheme == "http" || scheme == "https"):
		return fmt.Errorf("--multiline needs %s+json://, since a receiver of lines would miscount the records and drop new ones as repeats", scheme)
	}
	s.sink, err = sink.Parse(afero.NewOsFs(), f.to, sink.Options{StateDir: f.state, Timeout: f.timeout, Logger: s.options.Logger})
	s.options.Sink = s.sink
	return err
}

func (f *shipFlags) addTaildir(s *preparedShipper) error {
	options := f.tail
	if len(options.Groups) == 0 {
		return nil
	}
	options.Name, options.Format, options.Logger = taildirName, f.format, s.options.Logger
	options.BatchRecords, options.BatchBytes = f.batch, f.batchBytes
	options.FileHeader, options.BasenameHeader, options.OffsetHeader = f.headers.file, f.headers.basename, f.headers.offset
	files := f.sourceFs(noSpool)
	options.Output = files.output
	err := f.attachHeaders(options.Groups)
	if err != nil {
		return err
	}
	if f.flumeImport != "" {
		if options.FlumePositions, err = os.ReadFile(f.flumeImport); err != nil {
			return fmt.Errorf("--flume-import: %w", err)
		}
	}
	for _, group := range options.Groups {
		if info, err := os.Stat(group.Glob); err == nil && info.IsDir() {
			s.options.Logger.Warn("the glob names a directory, so it matches no file; add /* to it", "glob", group.Glob)
		}
	}
	source, err := taildir.New(files, options)
	if err != nil {
		return err
	}
	s.options.Sources = append(s.options.Sources, source)
	s.counters[source.Name()] = func() any { return source.Stats().Plus(s.salvageCounts.tail) }
	if f.format.Multiline != nil {
		s.settleTime = f.format.MultilineWait
	}
	return nil
}

func (f *shipFlags) attachHeaders(groups []taildir.Group) error {
	var names []string
	for _, group := range groups {
		names = append(names, group.Name)
	}
	for _, header := range f.groupHeaders {
		if header.name == "" {
			return errors.New("--group-header: write NAME.HEADER=VALUE, with the name of a group")
		}
		i := slices.Index(names, header.group)
		if i < 0 {
			return suggest.Unknown("group", header.group, slices.DeleteFunc(names, func(name string) bool { return !groupName.MatchString(name) }))
		}
		if groups[i].Headers == nil {
			groups[i].Headers = map[string]string{}
		}
		groups[i].Headers[header.name] = header.value
	}
	return nil
}

func (f *shipFlags) addSpooldirs(s *preparedShipper) error {
	options := f.spool
	// The flags spell "no wait" as 0, and the options as less.
	options.MaxPause, options.Linger = cmp.Or(options.MaxPause, -1), cmp.Or(options.Linger, -1)
	options.Format, options.BatchRecords, options.BatchBytes, options.Logger = f.format, f.batch, f.batchBytes, s.options.Logger
	options.FileHeader, options.BasenameHeader, options.OffsetHeader = f.headers.file, f.headers.basename, f.headers.offset
	for i, dir := range f.spoolDirs {
		options.Dir = dir
		source, err := spooldir.New(f.sourceFs(i), options)
		if err != nil {
			return err
		}
		s.options.Sources = append(s.options.Sources, source)
		s.counters[source.Name()] = func() any { return source.Stats().Plus(s.salvageCounts.spools[source.Name()]) }
		s.spools = append(s.spools, source)
	}
	return nil
}
