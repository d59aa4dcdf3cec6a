// Command go sums daily sales per product, as a MapReduce job.
package main

import (
	"encoding/csv"
	"fmt"
	"iter"
	"math"
	"strconv"
	"strings"

	"skep/mapreduce"
)

type key struct{ Day, Product string }

// mills are thousandths of a pound, so that sums are exact.
type mills int64

func (m mills) String() string { return strconv.FormatFloat(float64(m)/1000, 'f', 3, 64) }

type total struct {
	Day, Product string
	Amount       mills
}

var job = mapreduce.Job[key, mills, total]{
	Map: mapLine,
	Combine: func(_ *mapreduce.Task, _ key, amounts iter.Seq[mills], emit func(mills)) error {
		emit(sum(amounts))
		return nil
	},
	Reduce: func(_ *mapreduce.Task, k key, amounts iter.Seq[mills], emit func(total)) error {
		emit(total{k.Day, k.Product, sum(amounts)})
		return nil
	},
}

func mapLine(task *mapreduce.Task, line string, emit func(key, mills)) error {
	fields, err := csv.NewReader(strings.NewReader(line)).Read()
	if err != nil || len(fields) < 6 {
		return fmt.Errorf("not an invoice line: %q", line)
	}
	if fields[0] == "InvoiceNo" {
		task.Count("sales", "headers", 1)
		return nil
	}
	quantity, err := strconv.ParseInt(fields[3], 10, 64)
	if err != nil {
		return err
	}
	price, err := strconv.ParseFloat(fields[5], 64)
	if err != nil {
		return err
	}
	day, _, _ := strings.Cut(fields[4], " ")
	emit(key{day, fields[1]}, mills(quantity*int64(math.Round(price*1000))))
	return nil
}

func sum(amounts iter.Seq[mills]) (all mills) {
	for amount := range amounts {
		all += amount
	}
	return all
}

func main() { job.Main() }
