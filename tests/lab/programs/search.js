// Validates each query, with a schema that is compiled once or each time.
// Usage: search.js PORT ONCE
const Ajv = require("ajv");

// Ajv recurses for each reference, and most of its work is in the innermost definition.
const LEVELS = 20;
const FIELDS = 60;
const once = process.argv[3] === "1";

const definitions = { [`level${LEVELS}`]: { properties: {} } };
for (let level = 0; level < LEVELS; level++)
  definitions[`level${level}`] = { properties: { filter: { $ref: `#/definitions/level${level + 1}` } } };
for (let field = 0; field < FIELDS; field++)
  definitions[`level${LEVELS}`].properties[`field${field}`] = { type: "string", maxLength: 80 };
const schema = { definitions, $ref: "#/definitions/level0" };

let validate;

function validateQuery(query) {
  if (!once || !validate)
    validate = new Ajv({ validateSchema: false, meta: false, inlineRefs: false }).compile(schema);
  return validate(query);
}

require("http")
  .createServer((request, response) => {
    response.statusCode = validateQuery({ filter: { text: request.url } }) ? 200 : 400;
    response.end("[]");
  })
  .listen(Number(process.argv[2]), "127.0.0.1");
