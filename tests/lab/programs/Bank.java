// Runs ten reports at once every second, on the requests' pool of connections or on their own.
// Usage: Bank PORT DATABASE_PORT SHARED
import com.sun.net.httpserver.HttpServer;
import com.zaxxer.hikari.HikariDataSource;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.sql.SQLException;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

public class Bank {
    static final int POOL_SIZE = 10;

    static HikariDataSource openPool(String port) {
        var pool = new HikariDataSource();
        pool.setJdbcUrl("jdbc:postgresql://127.0.0.1:" + port + "/postgres?user=postgres");
        pool.setMaximumPoolSize(POOL_SIZE);
        return pool;
    }

    static boolean regionTotals(HikariDataSource pool) throws SQLException {
        try (var database = pool.getConnection();
             var query = database.prepareStatement("select pg_sleep(0.15)")) {
            return query.executeQuery().next();
        }
    }

    static String findAccount(HikariDataSource pool) throws IOException {
        try (var database = pool.getConnection();
             var query = database.prepareStatement("select name from customers where id = 7")) {
            var rows = query.executeQuery();
            rows.next();
            return rows.getString(1);
        } catch (SQLException error) {
            throw new IOException(error);
        }
    }

    public static void main(String[] arguments) throws Exception {
        var pool = openPool(arguments[1]);
        var reportPool = arguments[2].equals("1") ? pool : openPool(arguments[1]);
        var reporters = Executors.newCachedThreadPool();
        Executors.newSingleThreadScheduledExecutor().scheduleAtFixedRate(() -> {
            for (int region = 0; region < POOL_SIZE; region++)
                reporters.submit(() -> regionTotals(reportPool));
        }, 0, 1, TimeUnit.SECONDS);

        System.setProperty("sun.net.httpserver.nodelay", "true");
        var address = new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0]));
        var server = HttpServer.create(address, 512);
        server.setExecutor(Executors.newFixedThreadPool(64));
        server.createContext("/", exchange -> {
            byte[] name = findAccount(pool).getBytes();
            exchange.sendResponseHeaders(200, name.length);
            exchange.getResponseBody().write(name);
            exchange.close();
        });
        server.start();
    }
}
