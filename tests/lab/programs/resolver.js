// A name server on loopback that knows no name, and says so after 20 ms, however many ask.
const NO_SUCH_NAME = 0x8183;
const server = require("dgram").createSocket("udp4");

process.title = "resolver";
server.on("message", (message, caller) => {
  message.writeUInt16BE(NO_SUCH_NAME, 2);
  setTimeout(() => server.send(message, caller.port, caller.address), 20);
});
server.bind(53, "127.0.0.1", () => require("fs").writeFileSync("ready", ""));
