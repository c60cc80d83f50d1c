// Lists 50 dates. Usage: timetable.js PORT KEEP_FORMATTER
const style = { dateStyle: "long", timeStyle: "short", timeZone: "Europe/Paris" };
const kept = Number(process.argv[3]) && new Intl.DateTimeFormat("fr", style);
const departures = Array.from({ length: 50 }, (_, day) => new Date(2020, 0, day));

function formatDeparture(date) {
  return kept ? kept.format(date) : date.toLocaleString("fr", style);
}

require("http")
  .createServer((request, response) => response.end(departures.map(formatDeparture).join("\n")))
  .listen(Number(process.argv[2]), "127.0.0.1");
