package main

import (
	"slices"
	"testing"
)

func TestTotals(t *testing.T) {
	outcome, err := job.Local(`InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice
1,B,"MUG, RED",6,2010-12-01 08:26:00,2.55
2,A,LAMP,1,2010-12-01 09:00:00,0.001
C3,B,"MUG, RED",-1,2010-12-01 17:00:00,2.55
`, nil)
	if want := []total{{"2010-12-01", "A", 1}, {"2010-12-01", "B", 12750}}; err != nil || !slices.Equal(outcome.Parts[0], want) {
		t.Errorf("got %v, %v", outcome, err)
	}
}
