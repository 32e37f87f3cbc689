import java.nio.charset.StandardCharsets;

/** Loads, runs and unloads one class after another, each with its number in its methods' names. */
public class Churn extends ClassLoader {
    public static class Work {
        static long inner000000() {
            long sum = 0;
            for (int i = 0; i < 1000000; i++)
                sum += i % 7;
            return sum;
        }

        public static long outer000000() {
            return inner000000() + 1;
        }
    }

    public static void main(String[] args) throws Exception {
        byte[] model = Churn.class.getResourceAsStream("Churn$Work.class").readAllBytes();
        String text = new String(model, StandardCharsets.ISO_8859_1);
        for (int n = 100000;; n++) {
            byte[] bytes = text.replace("er000000", "er" + n).getBytes(StandardCharsets.ISO_8859_1);
            new Churn().defineClass(null, bytes, 0, bytes.length).getMethod("outer" + n).invoke(null);
            System.gc();
            if (n == 100000)
                System.out.println("ready");
        }
    }
}
