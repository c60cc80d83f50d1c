// Calls an API inside each transaction. Usage: Payments PORT API_PORT DATABASE_PORT POOL_SIZE
import com.sun.net.httpserver.HttpServer;
import com.zaxxer.hikari.HikariDataSource;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.URI;
import java.net.URL;
import java.sql.SQLException;
import java.util.concurrent.Executors;

public class Payments {
    static byte[] pay(HikariDataSource pool, URL api) throws IOException {
        try (var database = pool.getConnection(); var query = database.prepareStatement("select 1")) {
            query.executeQuery().next();
            try (var reply = api.openConnection(Proxy.NO_PROXY).getInputStream()) {
                byte[] receipt = reply.readAllBytes();
                database.commit();
                return receipt;
            }
        } catch (SQLException error) {
            throw new IOException(error);
        }
    }

    public static void main(String[] arguments) throws Exception {
        System.setProperty("sun.net.httpserver.nodelay", "true");
        System.setProperty("http.maxConnections", "64");
        var api = URI.create("http://127.0.0.1:" + arguments[1] + "/").toURL();
        var pool = new HikariDataSource();
        pool.setJdbcUrl("jdbc:postgresql://127.0.0.1:" + arguments[2] + "/postgres?user=postgres");
        pool.setMaximumPoolSize(Integer.parseInt(arguments[3]));
        pool.setAutoCommit(false);
        var address = new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0]));
        var server = HttpServer.create(address, 512);
        server.setExecutor(Executors.newFixedThreadPool(32));
        server.createContext("/", exchange -> {
            byte[] receipt = pay(pool, api);
            exchange.sendResponseHeaders(200, receipt.length);
            exchange.getResponseBody().write(receipt);
            exchange.close();
        });
        server.start();
    }
}
