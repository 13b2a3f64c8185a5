services:
  sluicebox:
    build: .
    image: sluicebox
    command: ["--appendonly", "yes"]
    # Loopback only: the server has no password.
    ports:
      - "127.0.0.1:${PORT:-6379}:6379"
    volumes:
      - data:/data

volumes:
  data:
