# A Rack application that renders a table of 1,000 rows for each request.
require "erb"

TABLE = ERB.new(<<~PAGE)
  <% rows.each do |row| %>
    <tr><td><%= ERB::Util.h(row[:name]) %></td><td><%= "%.2f" % row[:price] %></td></tr>
  <% end %>
PAGE

run lambda { |_request|
  rows = (1..1000).map { |number| { name: "item <#{number}>", price: number * 1.1 } }
  [200, { "Content-Type" => "text/html" }, [TABLE.result(binding)]]
}
