package tree

import (
	"context"
	"sort"
)

// A Loan is bytes of a file where they already lie in memory. Whoever has one changes
// nothing in it, and returns it without waiting for anything else. The zero Loan is none.
type Loan struct {
	Data   []byte
	Return func()
}

// A Lender is content that can give some of its ranges without a copy.
type Lender interface {
	// Lend counts as a read of the range, unless it gives no loan.
	Lend(ctx context.Context, offset int64, length int) (Loan, error)
}

// Lend asks any content for a loan of a range.
func Lend(ctx context.Context, c Content, offset int64, length int) (Loan, error) {
	if lender, ok := c.(Lender); ok {
		return lender.Lend(ctx, offset, length)
	}
	return Loan{}, nil
}

// Lend implements Lender.
func (parts Parts) Lend(ctx context.Context, offset int64, length int) (Loan, error) {
	part := parts[sort.Search(len(parts), func(i int) bool { return parts[i].end() > offset })]
	if offset < part.Offset || offset+int64(length) > part.end() {
		return Loan{}, nil
	}
	return Lend(ctx, part.Content, offset-part.Offset, length)
}
