// SPDX-License-Identifier: GPL-2.0 OR MIT
import jakarta.servlet.http.*;
import java.io.*;
import java.lang.management.*;
import java.util.logging.*;
import org.apache.catalina.Context;
import org.apache.catalina.connector.Connector;
import org.apache.catalina.servlets.DefaultServlet;
import org.apache.catalina.startup.Tomcat;

/** {@code FileServer PORT FOLDER}: embedded Tomcat, with its own servlet for static files. */
@SuppressWarnings("serial")
public final class FileServer {
    /** The bytes that are in use. A JVM's resident size would say more about its collector than about Tomcat. */
    private static final class Memory extends HttpServlet {
        @Override protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
            System.gc();
            long bytes = ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
            for (BufferPoolMXBean buffers : ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class))
                bytes += buffers.getMemoryUsed();
            response.getWriter().print(bytes);
        }
    }

    public static void main(String[] args) throws Exception {
        Logger.getLogger("").setLevel(Level.WARNING);
        Tomcat tomcat = new Tomcat();
        tomcat.setBaseDir("data/tomcat");
        tomcat.setPort(Integer.parseInt(args[0]));
        Connector connector = tomcat.getConnector();
        connector.setProperty("address", "127.0.0.1");
        /* By default it would close a connection after 100 requests, and hold 8,192 at most. */
        connector.setProperty("maxKeepAliveRequests", "-1");
        connector.setProperty("maxConnections", "16384");
        Context context = tomcat.addContext("", new File(args[1]).getAbsolutePath());
        Tomcat.addServlet(context, "default", new DefaultServlet()).addMapping("/");
        Tomcat.addServlet(context, "memory", new Memory()).addMapping("/memory");
        tomcat.start();
        tomcat.getServer().await();
    }
}
