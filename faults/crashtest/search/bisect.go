package search

// Neither search takes the answers to be in order, since a crash is not always worse for losing more.

// bisect returns a number in (no, yes] for which a test holds, and does not for the one before.
func bisect(no, yes int, test func(int) (bool, error)) (int, error) {
	for yes-no > 1 {
		middle := (no + yes) / 2
		switch holds, err := test(middle); {
		case err != nil:
			return 0, err
		case holds:
			yes = middle
		default:
			no = middle
		}
	}
	return yes, nil
}

// gallop is bisect for a number in [0, most] that is likely to be small. It tries each up to few,
// and then takes steps that double. It returns most+1 if the test held for none.
func gallop(most, few int, test func(int) (bool, error)) (int, error) {
	for no := -1; no < most; {
		next := no + 1
		if no >= few {
			next = min(2*no, most)
		}
		switch holds, err := test(next); {
		case err != nil:
			return 0, err
		case holds:
			return bisect(no, next, test)
		}
		no = next
	}
	return most + 1, nil
}
