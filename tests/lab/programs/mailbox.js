// Accepts each mail after 50 ms, and prints a line for it. Usage: mailbox.js PORT
function converse(socket) {
  const say = (words) => socket.write(`${words}\r\n`);
  let inBody = false;

  function accept() {
    say("250 accepted");
    console.log("accepted");
  }

  function hear(line) {
    if (inBody) {
      inBody = line !== ".";
      if (!inBody) setTimeout(accept, 50);
    } else {
      inBody = line === "DATA";
      say(inBody ? "354 go on" : line === "QUIT" ? "221 bye" : "250 ok");
    }
  }

  require("readline")
    .createInterface({ input: socket, crlfDelay: Infinity })
    .on("line", hear)
    .on("error", () => socket.destroy());
  say("220 mailbox.test");
}

require("net").createServer({ noDelay: true }, converse).listen(Number(process.argv[2]), "127.0.0.1");
