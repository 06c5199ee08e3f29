rota_module(base PkgConfig::CJSON PkgConfig::SYSTEMD)
rota_module(http rota_base PkgConfig::CURL PkgConfig::MICROHTTPD)
