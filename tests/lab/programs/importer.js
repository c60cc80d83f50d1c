// Sends rows to Redis, and waits for the replies to each batch.
// Usage: importer.js SOCKET SECONDS BATCH_SIZE
const redis = require("net").connect(process.argv[2]);
const [seconds, batchSize] = process.argv.slice(3).map(Number);
const end = Date.now() + 1000 * seconds;
let rows = 0;
let awaited = 0;

function sendBatch() {
  if (Date.now() >= end) {
    console.log(rows / seconds);
    redis.end();
    return;
  }
  let commands = "";
  for (; awaited < batchSize; awaited++, rows++) commands += `SET user:${rows % 100000} ${rows}\r\n`;
  redis.write(commands);
}

redis.on("connect", sendBatch).on("data", (replies) => {
  awaited -= replies.toString().split("\n").length - 1;
  if (awaited === 0) sendBatch();
});
