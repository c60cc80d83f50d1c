-- wrk waits this many milliseconds before each request.
function delay()
  return math.random(5, 100)
end
