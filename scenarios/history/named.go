package history

// KindNamed is the opposite of [Kind.Name]. It is zero for an unknown word.
func KindNamed(name string) Kind {
	for kind, known := range kindNames {
		if known == name {
			return kind
		}
	}
	return 0
}
