// Charges a card inside the transaction that updates the stock, or before it.
// Usage: checkout PORT API_PORT DATABASE_PORT INSIDE
package main

import (
	"database/sql"
	"io"
	"log"
	"net/http"
	"os"

	_ "github.com/lib/pq"
)

var payments = http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

func chargeCard() error {
	reply, err := payments.Get("http://127.0.0.1:" + os.Args[2] + "/")
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	_, err = io.Copy(io.Discard, reply.Body)
	return err
}

func placeOrder(database *sql.DB, chargeInside bool) error {
	if !chargeInside {
		if err := chargeCard(); err != nil {
			return err
		}
	}
	transaction, err := database.Begin()
	if err != nil {
		return err
	}
	defer transaction.Rollback()
	if _, err := transaction.Exec("update stock set count = count - 1 where id = 1"); err != nil {
		return err
	}
	if chargeInside {
		if err := chargeCard(); err != nil {
			return err
		}
	}
	return transaction.Commit()
}

func main() {
	database, err := sql.Open("postgres",
		"host=127.0.0.1 user=postgres sslmode=disable synchronous_commit=off port="+os.Args[3])
	if err != nil {
		log.Fatal(err)
	}
	database.SetMaxOpenConns(25)
	database.SetMaxIdleConns(25)
	http.HandleFunc("/", func(out http.ResponseWriter, _ *http.Request) {
		if err := placeOrder(database, os.Args[4] == "1"); err != nil {
			http.Error(out, err.Error(), http.StatusInternalServerError)
		}
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], nil))
}
