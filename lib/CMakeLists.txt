rota_module(base PkgConfig::CJSON PkgConfig::SYSTEMD)
rota_module(http rota_base PkgConfig::CURL PkgConfig::MICROHTTPD)
rota_module(calendar rota_base)
rota_module(host rota_base PkgConfig::CAP)
