# A Rack application with a job that computes once a second. JOB is "thread" or "process".
def keep_ranking
  Thread.current.name = "rankings"
  loop do
    sleep 1
    4_000_000.times.sum { |number| number * number % 7 }
  end
end

if ENV.fetch("JOB") == "thread"
  Thread.new { keep_ranking }
else
  job = fork { keep_ranking }
  at_exit { Process.kill("KILL", job) }
end

run ->(_request) { [200, { "Content-Length" => "2" }, ["ok"]] }
