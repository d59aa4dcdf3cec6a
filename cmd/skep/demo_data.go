package main

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

var (
	demoStores = []string{"Bath", "Cardiff", "Leeds", "Oxford", "York"}
	// demoProducts have their prices in pence.
	demoProducts = []struct {
		name  string
		price int
	}{
		{"Honey, clover, 340 g", 650}, {"Honey, heather, 227 g", 925}, {"Honeycomb", 1180}, {`Beeswax candle, 8"`, 745},
		{"Mead, dry", 1595}, {"Lip balm", 295}, {"Straw skep", 6400}, {"Wildflower seeds", 350},
	}
)

// writeSalesFiles makes the same year of files each time, with the blemishes of real exports.
func writeSalesFiles(folder string) (days, rows int, err error) {
	random := rand.New(rand.NewPCG(2025, 1))
	for day := time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC); day.Year() == 2025; day = day.AddDate(0, 0, 1) {
		records := [][]string{{"order_id", "sold_at", "store", "product", "quantity", "unit_price"}}
		for range 400 + 50*int(day.Month()) + random.IntN(200) {
			rows++
			records = append(records, demoSale(random, rows, day))
		}
		var text strings.Builder
		if err := csv.NewWriter(&text).WriteAll(records); err != nil {
			return 0, 0, err
		}
		if err := os.WriteFile(filepath.Join(folder, day.Format("sales-2006-01-02.csv")), []byte(text.String()), 0o600); err != nil {
			return 0, 0, err
		}
		days++
	}
	return days, rows, nil
}

func demoSale(random *rand.Rand, order int, day time.Time) []string {
	storeIndex := random.IntN(len(demoStores))
	product := demoProducts[random.IntN(len(demoProducts))]
	if random.IntN(2) == 0 {
		product = demoProducts[storeIndex] // each store has a favourite
	}
	store, price := demoStores[storeIndex], fmt.Sprintf("%d.%02d", product.price/100, product.price%100)
	switch random.IntN(200) {
	case 0:
		store = strings.ToUpper(store) + " "
	case 1:
		price = ""
	}
	soldAt := day.Add(9*time.Hour + time.Duration(random.IntN(9*3600))*time.Second)
	return []string{strconv.Itoa(order), soldAt.Format(time.DateTime), store, product.name, strconv.Itoa(1 + random.IntN(4)), price}
}
