// Usage: java Request.java HOST
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;

class Request {
    public static void main(String[] words) throws Exception {
        HttpRequest request = HttpRequest.newBuilder(URI.create("https://" + words[0] + "/login"))
                .header("Authorization", "Bearer " + System.getenv("TOKEN")).build();
        System.out.print(
                HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString()).body());
    }
}
