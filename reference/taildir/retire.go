package taildir

// retire lets go of deleted files, and of generations that no file holds.
func (s *Source) retire() {
	var ended map[uint64]int64
	for _, g := range s.generations {
		var err error
		switch {
		case g.located && g.deleted():
			err = s.release(g)
		case g.orphan() && g.blank():
			s.remove(g)
		case g.orphan() && g.searches >= confirmations && (g.fate == spent || s.waited(g.lostAt, s.options.ForgetAfter)):
			if err = s.end(g); err == nil {
				if ended == nil {
					ended = make(map[uint64]int64)
				}
				ended[g.id] = g.cursor.Offset
			}
		}
		if err != nil {
			s.fail("letting go of", g.real, err)
		}
		if g.ended && !g.removed {
			s.forget(g)
		}
	}
	// What a shadow shares with an original that has ended has been shipped.
	for _, g := range s.generations {
		if shipped, ok := ended[g.original]; ok && !g.removed {
			g.skip, g.original, g.shared, g.due = min(g.shared, shipped), 0, 0, true
			s.touch(g)
		}
	}
}

// release closes a deleted file once all that it holds is safely stored.
func (s *Source) release(g *generation) error {
	unvetted := g.group != nil && g.cursor.Offset == 0 && !g.vetted
	if unvetted || g.retry || s.wantsTurn(g) || g.readIn > s.committed {
		return nil
	}
	if err := s.syncAbsence(g.dir()); err != nil {
		return err
	}
	if s.part(g, spent); g.blank() {
		s.reportLoss(g)
		s.remove(g)
	}
	return nil
}

// end accepts that nothing more will be read of g.
func (s *Source) end(g *generation) error {
	if err := s.syncAbsence(g.dir()); err != nil {
		return err
	}
	s.flush(g)
	s.reportLoss(g)
	g.ended = true
	return nil
}

// forget drops an ended generation, unless a successor may finish its CRI messages.
func (s *Source) forget(g *generation) {
	if g.cursor.HoldsFragments() {
		if !s.waited(g.lostAt, s.options.IdleClose) {
			return
		}
		s.options.Logger.Warn("lost a CRI message whose last fragment never came", "path", g.real)
		s.counts.LostBytes += uint64(g.cursor.FragmentBytes())
	}
	s.counts.Forgotten++
	s.remove(g)
}

func (s *Source) reportLoss(g *generation) {
	unread := g.size() - max(g.cursor.Offset, g.shared, g.skip)
	if g.gzip {
		unread = max(0, unread) + max(0, g.status.Size-g.packed.End)
	}
	switch {
	case g.group == nil:
	case unread > 0:
		s.counts.LostBytes += uint64(unread)
		s.options.Logger.Warn("lost the end of a file that is gone", "path", g.real, "offset", g.cursor.Offset, "bytes", unread)
	case g.fate != spent:
		s.options.Logger.Info("file is gone, with anything written since its last read", "path", g.real, "offset", g.cursor.Offset)
	}
}

// syncAbsence makes sure that a power loss cannot bring back a file that is about
// to be forgotten. The scan has done its looking, so once for a directory will do.
func (s *Source) syncAbsence(dir string) error {
	if s.scan.synced[dir] {
		return nil
	}
	if s.scan.synced == nil {
		s.scan.synced = make(map[string]bool)
	}
	err := s.syncDir(dir)
	s.scan.synced[dir] = err == nil
	return err
}
