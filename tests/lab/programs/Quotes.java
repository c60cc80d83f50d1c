import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.Executors;

/** Answers each connection after 20 ms, in a thread of its own. Usage: Quotes PORT BACKLOG */
public class Quotes {
    static Void answer(Socket caller) throws Exception {
        try (caller) {
            var request = new BufferedReader(new InputStreamReader(caller.getInputStream()));
            request.lines().anyMatch(String::isEmpty);
            Thread.sleep(20);
            caller.getOutputStream().write("HTTP/1.0 200 OK\r\nContent-Length: 2\r\n\r\nok".getBytes());
        }
        return null;
    }

    public static void main(String[] words) throws Exception {
        var listener = new ServerSocket(Integer.parseInt(words[0]), Integer.parseInt(words[1]),
                                        InetAddress.getByName("127.0.0.1"));
        var threads = Executors.newCachedThreadPool();
        while (true) {
            Socket caller = listener.accept();
            threads.submit(() -> answer(caller));
        }
    }
}
