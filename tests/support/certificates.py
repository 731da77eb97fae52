import subprocess


def self_signed(folder, name, address="IP:127.0.0.1"):
    cert, key = folder / f"{name}.pem", folder / f"{name}.key"
    request = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN={name}"
    names = ["-addext", f"subjectAltName={address}"]
    subprocess.run(
        ["openssl", *request.split(), *names, "-out", cert, "-keyout", key], check=True, capture_output=True
    )
    return cert, key
