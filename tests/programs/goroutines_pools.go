// Built with goroutines.go: requests that wait for the standard library's pools.
package main

import (
	"database/sql"
	"database/sql/driver"
	"net"
	"net/http"
)

type database struct{ driver.Conn }

func (database) Open(string) (driver.Conn, error) { return database{}, nil }
func (database) Begin() (driver.Tx, error)        { return nil, nil }

func (database) Exec(string, []driver.Value) (driver.Result, error) {
	rest()
	return nil, nil
}

func waitDatabase(db *sql.DB) { db.Exec("") }
func holdDatabase(db *sql.DB) { db.Exec("") }

func holdDatabaseInTransaction(db *sql.DB) {
	transaction, _ := db.Begin()
	rest()
	transaction.Commit()
}

func holdClient(client *http.Client, url string) { client.Get(url) }
func waitClient(client *http.Client, url string) { client.Get(url) }
func serve(http.ResponseWriter, *http.Request)   { rest() }

func init() {
	starts = append(starts, func() {
		sql.Register("slow", database{})
		db, _ := sql.Open("slow", "")
		db.SetMaxOpenConns(2)
		listener, _ := net.Listen("tcp", "127.0.0.1:0")
		go http.Serve(listener, http.HandlerFunc(serve))
		client := &http.Client{Transport: &http.Transport{MaxConnsPerHost: 1}}
		url := "http://" + listener.Addr().String()
		settle(func() { holdDatabase(db) }, func() { holdDatabaseInTransaction(db) },
			func() { holdClient(client, url) })
		for i := 0; i < 3; i++ {
			go waitDatabase(db)
			go waitClient(client, url)
		}
	})
}
