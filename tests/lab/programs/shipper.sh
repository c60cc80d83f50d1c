#!/bin/bash
# Stamps each line of a log with the time. Usage: shipper.sh LOG
while read -r line; do
	echo "$(date +%s) $line"
done <"$1"
